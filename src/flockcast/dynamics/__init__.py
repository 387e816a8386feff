"""The Vicsek model with adaptive speed."""
