"""What people and other tools read: the image, the listing and the report."""
