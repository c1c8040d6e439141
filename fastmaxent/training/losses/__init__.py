"""The losses. Each sees only scores, and knows the kernel that steps along its dual."""
