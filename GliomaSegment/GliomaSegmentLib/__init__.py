"""The parts of the GliomaSegment module."""
