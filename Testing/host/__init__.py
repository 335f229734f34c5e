"""Runs the Slicer shell on real PythonQt and real MRML, with stand-ins only for what needs the application."""
