"""Users' tables in and out: files, numbers, dates and ids."""
