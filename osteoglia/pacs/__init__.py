"""Results as DICOM objects, filed in the study that they came from."""
