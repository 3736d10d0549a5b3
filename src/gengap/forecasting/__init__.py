"""What would more labels buy?"""
