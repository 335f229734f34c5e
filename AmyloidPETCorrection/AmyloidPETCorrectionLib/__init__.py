"""The Slicer shell: the only code that imports slicer, qt or vtk. All computing is done by amyloidpet."""
