"""Small pieces that every other package uses."""
