package configs

import _ "embed"

// SystemUnit is the system node's unit, as the packages install it.
//
//go:embed systemd/grove.service
var SystemUnit string

// UserUnit is the unit of one user's node. @GROVE@ stands for the program, and @HOME@ for the node's home.
//
//go:embed systemd/user.service
var UserUnit string
