"""Runs of penalties, each solved from the one before, and the choice among them."""
