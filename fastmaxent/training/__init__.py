"""From a checked matrix and labels to a certified Model."""
