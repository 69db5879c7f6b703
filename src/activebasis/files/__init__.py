"""What is read from and written to disk, images aside: models, tables and exports."""
