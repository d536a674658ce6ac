"""What a result rests on: which parts of the record, which way, and how far from chance."""
