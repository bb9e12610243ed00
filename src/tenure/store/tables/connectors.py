"""What connectors have seen and done."""
