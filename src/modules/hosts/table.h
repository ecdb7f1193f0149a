#pragma once

#include <string>
#include <string_view>

#include "modules/shared/text_file.h"

namespace brine::modules {

/// The text of hosts(5). Only a line whose names or comment change is written anew.
class HostsTable {
 public:
  explicit HostsTable(std::string_view text) : file_(TextLines::parse(text)) {}
  std::string text() const { return file_.text(); }

  /// What hosts.list_hosts returns.
  Dict by_address() const;
  Strings addresses_of(const std::string& name) const;
  Strings names_of(const std::string& address) const;
  std::string comment_of(const std::string& address) const;

  void add(const std::string& address, const std::string& name);
  void remove(const std::string& address, const std::string& name);
  void set(const std::string& address, const Strings& names);
  /// Of an address that has a name.
  void set_comment(const std::string& address, const std::string& comment);

 private:
  /// Null when the address has no line.
  std::string* first_line_of(const std::string& address);
  void append(const std::string& address, const Strings& names);

  TextLines file_;
};

}  // namespace brine::modules
