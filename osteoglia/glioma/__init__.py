"""Glioma segmentation on MRI."""
