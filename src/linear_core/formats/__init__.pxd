"""Line formats that no library reads."""
