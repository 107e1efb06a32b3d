"""What is stored in the home, and in which format."""
