"""Bone density from CT: localize, segment, estimate, report."""
