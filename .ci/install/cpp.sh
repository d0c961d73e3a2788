apt_install cmake pkg-config libeigen3-dev
