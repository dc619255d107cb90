"""From files and photographs to faces as amplitudes. All classical."""
