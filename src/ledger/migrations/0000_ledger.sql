CREATE SCHEMA "hookjet";
--> statement-breakpoint
CREATE SEQUENCE "hookjet"."event_counter" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1;--> statement-breakpoint
CREATE TABLE "hookjet"."backlog" (
	"event_id" uuid NOT NULL,
	"due_at" timestamp with time zone NOT NULL,
	"received_at" timestamp with time zone NOT NULL,
	"size_bytes" integer NOT NULL,
	"flow" text NOT NULL,
	"destination" text NOT NULL,
	CONSTRAINT "backlog_event_id_destination_pk" PRIMARY KEY("event_id","destination")
);
--> statement-breakpoint
CREATE TABLE "hookjet"."bodies" (
	"seq" bigint PRIMARY KEY NOT NULL,
	"event_id" uuid NOT NULL,
	"headers" json NOT NULL,
	"body" "bytea" NOT NULL
);
--> statement-breakpoint
CREATE TABLE "hookjet"."claims" (
	"session" integer NOT NULL,
	"number" bigint NOT NULL,
	"event_ids" uuid[] NOT NULL,
	CONSTRAINT "claims_session_number_pk" PRIMARY KEY("session","number")
);
--> statement-breakpoint
CREATE TABLE "hookjet"."events" (
	"id" uuid PRIMARY KEY NOT NULL,
	"seq" bigint NOT NULL,
	"received_at" timestamp with time zone NOT NULL,
	"updated_at" timestamp with time zone NOT NULL,
	"attempt" integer,
	"fingerprint" integer,
	"size_bytes" integer NOT NULL,
	"flow" text NOT NULL,
	"route" text NOT NULL,
	"sender_id" text NOT NULL,
	"type" text,
	"tenant" text,
	"state" text NOT NULL,
	"attention" text,
	"story" json
);
--> statement-breakpoint
CREATE TABLE "hookjet"."inspections" (
	"id" bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "hookjet"."inspections_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"at" timestamp with time zone NOT NULL,
	"flow" text NOT NULL,
	"event_id" uuid,
	"method" text NOT NULL,
	"path" text NOT NULL,
	"headers" json NOT NULL,
	"body" "bytea" NOT NULL,
	"size_bytes" integer NOT NULL,
	"outcome" text NOT NULL,
	"status" integer NOT NULL,
	"reply" text NOT NULL
);
--> statement-breakpoint
CREATE TABLE "hookjet"."migrations" (
	"version" integer PRIMARY KEY NOT NULL,
	"name" text NOT NULL,
	"oldest_reader" integer NOT NULL,
	"applied_at" timestamp with time zone DEFAULT now() NOT NULL
);
--> statement-breakpoint
CREATE TABLE "hookjet"."quotas" (
	"flow" text NOT NULL,
	"key" text NOT NULL,
	"window_end" timestamp with time zone NOT NULL,
	"used" integer NOT NULL,
	CONSTRAINT "quotas_flow_key_pk" PRIMARY KEY("flow","key")
);
--> statement-breakpoint
CREATE INDEX "backlog_due" ON "hookjet"."backlog" USING btree ("flow","destination","due_at","event_id");--> statement-breakpoint
CREATE INDEX "events_route" ON "hookjet"."events" USING btree ("route","seq");--> statement-breakpoint
CREATE INDEX "events_type" ON "hookjet"."events" USING btree ("type","seq") WHERE type is not null;--> statement-breakpoint
CREATE INDEX "events_tenant" ON "hookjet"."events" USING btree ("tenant","seq") WHERE tenant is not null;--> statement-breakpoint
CREATE INDEX "events_attention" ON "hookjet"."events" USING btree ("attention","seq") WHERE attention is not null;--> statement-breakpoint
CREATE INDEX "inspections_flow" ON "hookjet"."inspections" USING btree ("flow","id");