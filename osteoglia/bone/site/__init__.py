"""Adapting bone density to a site: its DXA values or its phantom, and how good the result is."""
