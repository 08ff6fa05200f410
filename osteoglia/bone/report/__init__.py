"""The one-page report and the overview picture."""
