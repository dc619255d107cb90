"""Whether a backend's output shows that it worked, which a pass needs."""
