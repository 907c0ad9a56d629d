import { useSubmit } from "@/api/changes";
import { api, data } from "@/api/client";
import { Alert } from "@/kit/Alert";
import { Button } from "@/kit/Button";
import { Field, submitting } from "@/kit/Field";
import { socket } from "@/state/socket";
import { Welcome } from "./Welcome";

export function Login() {
  const login = useSubmit((token: string) => data(api.POST("/api/login", { body: { token } })), {
    onSuccess: () => socket.reconnect(),
  });
  return (
    <Welcome
      title="This server needs its token"
      lead="It was started with PROMPT_OBJECTS_TOKEN set."
    >
      <form
        onSubmit={submitting((read) => login.mutate(read("token").trim()))}
        className="space-y-3"
      >
        <Field label="Token" name="token" type="password" required autoFocus />
        <Alert>{login.error?.message}</Alert>
        <Button type="submit" look="primary" disabled={login.isPending}>
          Sign in
        </Button>
      </form>
    </Welcome>
  );
}
