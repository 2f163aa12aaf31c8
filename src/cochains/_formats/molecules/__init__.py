"""SDF and XYZ files."""
