"""The one fold loop: plan and run fits, then check, cut and score predictions."""
