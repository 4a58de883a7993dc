"""What the services share. None of it is public: users import `hairspring`."""
