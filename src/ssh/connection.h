#pragma once

#include <optional>
#include <string>

#include "base/error.h"
#include "ssh/channel.h"
#include "ssh/login.h"
#include "ssh/program.h"

namespace brine::ssh {

/// One ssh process, with Brine's program at its other end.
class Connection {
 public:
  Connection(const Host& host, const Login& login, Program& program, bool random_folder);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  /// Ends ssh, unless close() has waited for it.
  ~Connection();

  /// Returns once the program waits for its job, and else throws an Error that says why it does not.
  void start();
  void send(const Value& message);
  /// Throws when the connection has ended.
  Value receive();
  /// Waits for the host to clean up, and gives ssh's status.
  int close();

 private:
  void write(std::string_view data);
  void follow(const std::string& word, const std::string& rest);
  /// close(), after hearing the host's last words.
  int hang_up();
  [[noreturn]] void fail();

  enum class Stage { logging_in, starting, working };

  const Host& host_;
  Program& program_;
  os::Descriptor to_ssh_;
  os::Descriptor from_ssh_;
  os::MemoryFile complaints_;
  Channel channel_{-1, -1};
  int pid_ = 0;
  Stage stage_ = Stage::logging_in;
  bool has_given_password_ = false;
};

}  // namespace brine::ssh
