#pragma once

#include <string>

#include "ssh/host.h"
#include "ssh/program.h"

/// What a host's shell is given. Each is one line without "!" or a backslash, so that csh and fish pass it on
/// unchanged.
namespace brine::ssh {

/// The line for the login shell that becomes the host's user, copies the program unless a true copy is there, and
/// starts it. It says these lines, each after line_mark:
///
///     password        sudo wants the password
///     digest          it wants the program's digest
///     platform P      it has no true copy, and `uname -sm` is P
///     send NAME       it wants the bytes of that file
///     refused TEXT    it gives up
///     starting        it runs the program
///
/// With `random_folder`, the folder is a new one, and is removed afterwards.
std::string launch_line(const Host& host, const Program& program, bool random_folder);

/// Runs its standard input as the host's `ssh_pre_flight`: `always`, or only while Brine's folder is not there.
std::string pre_flight_script(const Host& host, bool always);

/// Adds the key on its standard input to the user's authorized_keys, unless it is there.
std::string key_deploy_script();

}  // namespace brine::ssh
