"""The kernel decorator and vector lanes: the only unchecked access to memory."""
