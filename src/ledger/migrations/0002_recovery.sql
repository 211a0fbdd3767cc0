CREATE TABLE "hookjet"."actions" (
	"id" bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "hookjet"."actions_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"at" timestamp with time zone DEFAULT now() NOT NULL,
	"event_id" uuid,
	"flow" text NOT NULL,
	"actor" text NOT NULL,
	"kind" text NOT NULL,
	"destinations" text,
	"note" text
);
--> statement-breakpoint
CREATE TABLE "hookjet"."operations" (
	"actor" text NOT NULL,
	"key" text NOT NULL,
	"request_hash" text NOT NULL,
	"started_at" timestamp with time zone NOT NULL,
	"lease_end" timestamp with time zone NOT NULL,
	"result" json,
	CONSTRAINT "operations_actor_key_pk" PRIMARY KEY("actor","key")
);
--> statement-breakpoint
CREATE INDEX "actions_event" ON "hookjet"."actions" USING btree ("event_id");