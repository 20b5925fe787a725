"""Errors, times, masking, and the records that pass between the layers."""
