"""The operators: each one's name, arguments and shapes, declared once."""
