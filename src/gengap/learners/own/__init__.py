"""Users' own estimators and training functions, which get what their own script would give them."""
