"""Reading images: files, folders and arrays as pages."""
