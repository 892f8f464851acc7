"""Every fixed sentence that a person reads in LINE, by subject."""
