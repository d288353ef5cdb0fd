// Appends the lines that the digest tables lack, and works out every digest that is written as `?`.
// It never replaces a digest.

#include <fstream>
#include <iostream>

#include "digests.hpp"
#include "randjit/backends/devices.hpp"

int main() try {
  using namespace randjit;
  for (const test::DigestTable& table : test::digest_tables()) {
    std::vector<test::DigestLine> lines = table.read();
    for (const std::string& subject : table.missing()) {
      lines.push_back({test::unknown_digest, subject});
    }
    std::string text;
    for (test::DigestLine& line : lines) {
      if (line.digest == test::unknown_digest) {
        std::cout << table.name << ": " << line.subject << std::endl;
        line.digest = line.compute(open_device(line.is_long() ? "cpu" : "reference"));
      }
      text += line.digest + " " + line.subject + "\n";
    }
    std::ofstream file;
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file.open(table.path());
    file << text << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
