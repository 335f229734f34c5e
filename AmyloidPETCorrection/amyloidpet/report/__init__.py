"""Result files: tables, figures and the PDF."""
