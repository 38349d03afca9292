#pragma once

#include "clients/mysql/login.h"

struct st_mysql;  // NOLINT(readability-identifier-naming)

namespace dray::mysql {

// Makes the handle's next connection keep the login's ssl_mode, before any password is sent.
void configure_tls(st_mysql* handle, const Login& login);

// Lets the server have the password itself, without TLS or its RSA key, only if the login allows.
void configure_authentication(st_mysql* handle, const Login& login);

}  // namespace dray::mysql
