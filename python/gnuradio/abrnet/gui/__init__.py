"""What the display remembers, and how it draws that. Only the modules that draw import Qt."""
