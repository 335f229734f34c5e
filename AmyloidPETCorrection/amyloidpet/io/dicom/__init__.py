"""PET DICOM in, and derived DICOM out."""
