#include "standin/metal/shaders/compiler.h"

#include <spawn.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <mutex>

#include "core/errors.h"
#include "standin/metal/control.h"

namespace standin {
namespace {

// It ends by itself when this process does, on finding its input closed.
class Helper {
 public:
  Helper() {
    int ends[2];
    require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0, "out of descriptors");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    // A group of its own keeps Ctrl-C away from it.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

    char python[] = STANDIN_PYTHON, script[] = STANDIN_COMPILER;
    char* arguments[] = {python, script, nullptr};
    require(posix_spawn(nullptr, python, &actions, &attributes, arguments, environ) == 0,
            "the stand-in could not start " STANDIN_PYTHON);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    socket_ = ends[0];
  }

  Fields exchange(const Fields& request) {
    std::lock_guard lock(mutex_);
    std::string message = encoded(request.size());
    for (const std::string& field : request) message += encoded(field.size()) + field;
    repeat(message.size(), [&](size_t done) {
      return send(socket_, message.data() + done, message.size() - done, MSG_NOSIGNAL);
    });

    Fields reply(receive_number());
    for (std::string& field : reply) {
      field.resize(receive_number());
      receive(field.data(), field.size());
    }
    return reply;
  }

 private:
  static std::string encoded(uint64_t number) {
    return {reinterpret_cast<const char*>(&number), sizeof number};
  }

  template <typename Transfer>
  static void repeat(size_t length, Transfer transfer) {
    for (size_t done = 0; done < length;) {
      const ssize_t moved = transfer(done);
      if (moved < 0 && errno == EINTR) continue;
      require(moved > 0, "the stand-in's compiler process has ended");
      done += moved;
    }
  }

  void receive(void* bytes, size_t length) {
    repeat(length, [&](size_t done) {
      return recv(socket_, static_cast<char*>(bytes) + done, length - done, 0);
    });
  }

  uint64_t receive_number() {
    uint64_t number;
    receive(&number, sizeof number);
    return number;
  }

  std::mutex mutex_;
  int socket_;
};

}  // namespace

Reply ask_compiler(const Fields& request) {
  static Helper helper;
  Reply reply(helper.exchange(request));
  if (reply.text() == "error") throw numetal::CompileError(reply.text());
  return reply;
}

}  // namespace standin
