"""Reading graphs."""
