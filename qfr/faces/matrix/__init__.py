"""The descriptors "weights" and "image", which read each face out into a small matrix."""
