#include "modules/hosts/table.h"

#include <utility>

#include "base/error.h"
#include "base/ip.h"
#include "base/text.h"
#include "modules/shared/tool.h"

namespace brine::modules {
namespace {

struct Row {
  std::string address{};
  Strings names{};  // none for a line that names no host
  std::string comment{};

  static Row parse(const std::string& line) {
    const Strings parts = split(line, "#", 1);
    const Strings words = split_words(parts.front());
    if (words.size() < 2) return {};
    return {words.front(), {words.begin() + 1, words.end()}, std::string(parts.size() == 2 ? strip(parts.back()) : "")};
  }

  bool is_for(const std::string& wanted) const { return !names.empty() && address == wanted; }
  std::string line() const { return address + "\t\t" + join(names, " ") + (comment.empty() ? "" : "\t\t# " + comment); }
};

const std::string& host_name(const std::string& name) {
  if (split_words(name) != Strings{name} || contains(name, "#"))
    throw Error("{} is not a host name", Value(name).repr());
  return name;
}

}  // namespace

Strings HostsTable::addresses_of(const std::string& name) const {
  Strings found;
  for (const std::string& line : file_.lines) {
    const Row row = Row::parse(line);
    if (contains(row.names, name) && !contains(found, row.address)) found.push_back(row.address);
  }
  return found;
}

Dict HostsTable::by_address() const {
  Dict all;
  for (const std::string& line : file_.lines) {
    const Row row = Row::parse(to_valid_utf8(line));
    if (row.names.empty()) continue;
    if (!all.contains(row.address)) {
      Dict& entry = all.set(row.address, Dict{{"aliases", List{}}}).edit_dict();
      if (!row.comment.empty()) entry.set("comment", row.comment);
    }
    List& aliases = all.at(row.address).edit_dict().at("aliases").edit_list();
    aliases.insert(aliases.end(), row.names.begin(), row.names.end());
  }
  return all;
}

Strings HostsTable::names_of(const std::string& address) const {
  Strings found;
  for (const std::string& line : file_.lines) {
    if (const Row row = Row::parse(line); row.is_for(address)) extend(found, row.names);
  }
  return found;
}

std::string HostsTable::comment_of(const std::string& address) const {
  for (const std::string& line : file_.lines) {
    if (const Row row = Row::parse(line); row.is_for(address)) return row.comment;
  }
  return "";
}

void HostsTable::add(const std::string& address, const std::string& name) {
  if (contains(names_of(address), host_name(name))) return;
  std::string* line = first_line_of(address);
  if (line == nullptr) return append(address, {name});
  Row row = Row::parse(*line);
  row.names.push_back(name);
  *line = row.line();
}

void HostsTable::remove(const std::string& address, const std::string& name) {
  Strings kept;
  for (std::string& line : file_.lines) {
    Row row = Row::parse(line);
    if (!row.is_for(address) || std::erase(row.names, name) == 0) {
      kept.push_back(std::move(line));
    } else if (!row.names.empty()) {
      kept.push_back(row.line());
    }
  }
  file_.lines = std::move(kept);
}

void HostsTable::set(const std::string& address, const Strings& names) {
  Strings wanted;
  for (const std::string& name : names) {
    if (!contains(wanted, host_name(name))) wanted.push_back(name);
  }
  if (names_of(address) == wanted) return;
  const std::string* first = first_line_of(address);
  if (first == nullptr) return append(address, wanted);
  Strings kept;
  for (const std::string& line : file_.lines) {
    const Row row = Row::parse(line);
    if (!row.is_for(address)) kept.push_back(line);
    if (&line == first && !wanted.empty()) kept.push_back(Row{address, wanted, row.comment}.line());
  }
  file_.lines = std::move(kept);
}

void HostsTable::set_comment(const std::string& address, const std::string& comment) {
  std::string* line = first_line_of(address);
  if (line == nullptr) return;
  Row row = Row::parse(*line);
  if (std::exchange(row.comment, single_line(comment, "comment")) != comment) *line = row.line();
}

std::string* HostsTable::first_line_of(const std::string& address) {
  for (std::string& line : file_.lines) {
    if (Row::parse(line).is_for(address)) return &line;
  }
  return nullptr;
}

void HostsTable::append(const std::string& address, const Strings& names) {
  if (split_words(address) != Strings{address} || !IpAddress::parse(address.substr(0, address.find('%'))))
    throw Error("Invalid IP Address: {}", address);
  file_.lines.push_back(Row{address, names}.line());
}

}  // namespace brine::modules
