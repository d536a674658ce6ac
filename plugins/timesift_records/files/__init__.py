"""Users' files in and out: tables, logger exports, dates and zones."""
