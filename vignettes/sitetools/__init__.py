"""What builds and checks the site. It is no part of the tidycv package."""
