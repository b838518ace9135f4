/* Unpacked protobuf messages that their scope frees. Private to this directory. */
#pragma once

#include "lib/store/stream.h"
#include "topotop.pb-c.h"

static inline void message_freep(void *pointer) {
    protobuf_c_message_free_unpacked(*(ProtobufCMessage **)pointer, NULL);
}

#define AUTO_MESSAGE CLEANUP(message_freep)
