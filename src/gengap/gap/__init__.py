"""How large is the gap, and where does it come from?"""
