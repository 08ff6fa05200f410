from SlicerHost.fixtures import host, open_panel  # noqa: F401
