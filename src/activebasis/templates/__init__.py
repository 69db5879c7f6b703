"""What a template is, and how one is made from aligned crops."""
